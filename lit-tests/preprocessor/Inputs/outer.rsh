#include "broken.rsh"
