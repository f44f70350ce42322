// The world outside the script: debug output, messages, random numbers and clocks.

@for T in int uint long ulong float double char@17 uchar@17 short@17 ushort@17 half@24
void rsDebug(const char *label, $T value) = debug;
@end

@for T in float int@17 uint@17 long@17 ulong@17 char@17 uchar@17 short@17 ushort@17 double@23 half@24; N in %vectors
void rsDebug(const char *label, $T$N value) = debug;
@end

@for N in %vectors
void rsDebug(const char *label, const rs_matrix$Nx$N *matrix) = debug_matrix;
@end

void rsDebug(const char *label, long long value) = debug;
void rsDebug(const char *label, unsigned long long value) = debug;
void rsDebug(const char *label, const void *pointer) = debug;

void rsDebug(const char *label, float a, float b) {
    rsDebug(label, (float2){a, b});
}

void rsDebug(const char *label, float a, float b, float c) {
    rsDebug(label, (float3){a, b, c});
}

void rsDebug(const char *label, float a, float b, float c, float d) {
    rsDebug(label, (float4){a, b, c, d});
}

// No message is ever dropped, so the blocking and the other form do the same.
void rsSendToClientBlocking(int id, const void *data, uint bytes) = SendToClient;

void rsSendToClientBlocking(int id) {
    rsSendToClientBlocking(id, NULL, 0);
}

bool rsSendToClient(int id, const void *data, uint bytes) {
    rsSendToClientBlocking(id, data, bytes);
    return true;
}

bool rsSendToClient(int id) {
    return rsSendToClient(id, NULL, 0);
}

static uint random_bits(void) = Random;

float rsRand(float low, float high) {
    return (float)(random_bits() >> 8) * 0x1p-24f * (high - low) + low;
}

float rsRand(float high) {
    return rsRand(0.0f, high);
}

int rsRand(int low, int high) {
    return (int)rsRand((float)low, (float)high);
}

int rsRand(int high) {
    return rsRand(0, high);
}

static long nanoseconds_since_1970(void) = WallClock;
long rsUptimeNanos(void) = Uptime;
float rsGetDt(void) = TimeStep;

long rsUptimeMillis(void) {
    return rsUptimeNanos() / 1000000;
}

rs_time_t rsTime(rs_time_t *copy) {
    rs_time_t seconds = nanoseconds_since_1970() / 1000000000;
    if (copy)
        *copy = seconds;
    return seconds;
}

static long divide_down(long a, long b) {
    return a / b - (a % b < 0);
}

// Days from 1 January 1970 to 1 January of a Gregorian year.
static long days_to_year(long year) {
    long leap_days = divide_down(year - 1, 4) - divide_down(year - 1, 100) + divide_down(year - 1, 400);
    return 365 * (year - 1970) + leap_days - 477;
}

static int utc_offset(uint low, uint high) = UtcOffset;

rs_tm *rsLocaltime(rs_tm *fields, const rs_time_t *time) {
    if (!fields || !time)
        return NULL;
    int zone = utc_offset(*time, *time >> 32);
    long local = *time + (zone >> 1), days = divide_down(local, 86400);
    int seconds = local - days * 86400;
    // 400 years have 146,097 days. This is the right year or one of the two after it.
    long year = 1971 + divide_down(days * 400, 146097);
    while (days_to_year(year) > days)
        year--;
    int day_of_year = days - days_to_year(year), february = days_to_year(year + 1) - days_to_year(year) - 337;

    int month = 0, day = day_of_year;
    for (;; month++) {
        int month_days = month == 1 ? february : 31 - month % 7 % 2;
        if (day < month_days)
            break;
        day -= month_days;
    }
    int weekday = days + 4 - 7 * divide_down(days + 4, 7);
    *fields = (rs_tm){seconds % 60, seconds / 60 % 60, seconds / 3600, day + 1, month, year - 1900, weekday,
                      day_of_year, zone & 1};
    return fields;
}
