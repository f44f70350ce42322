#pragma once
static const int from_once = 1;
