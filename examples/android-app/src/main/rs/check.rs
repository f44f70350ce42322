// What PhoneCheck runs. Each result is one that Java can work out too.
#pragma version(1)
#pragma rs java_package_name(com.example.photo)

uchar4 RS_KERNEL pattern(uint32_t x, uint32_t y) { return (uchar4){x, y, x ^ y, 255}; }

float RS_KERNEL root(uint32_t x) { return sqrt((float)x) / 3.0f; }

#pragma rs reduce(sum) accumulator(add)
static void add(int *total, int value) { *total += value; }

void greet(int id) {
    rsDebug("rsc check: rsDebug reaches logcat", id);
    rsSendToClientBlocking(id);
}
