#define FROM_CORE 300
