// Common definitions (C99 7.17). NULL and size_t are built in.
#pragma once

typedef long ptrdiff_t;
typedef unsigned int wchar_t;

#define offsetof(type, member) __builtin_offsetof(type, member)
