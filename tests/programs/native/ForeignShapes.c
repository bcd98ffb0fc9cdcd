/* The native half of ForeignShapes.java. */
#include <stdbool.h>

typedef struct { double x, y; } Doubles;
typedef struct { int count; float weight; double total; } Mixed;
typedef struct { long words[5]; } Large;

Doubles through_doubles(Doubles (*callback)(Doubles), Doubles value) { return callback((Doubles){value.y, value.x}); }

Mixed through_mixed(Mixed (*callback)(Mixed), Mixed value) { return callback((Mixed){value.count + 1, -value.weight, value.total * 2}); }

Large through_large(Large (*callback)(Large), Large value) {
    value.words[4]++;
    return callback(value);
}

float many(float (*callback)(signed char, short, int, long, bool, long, long, int, float, double, double, double, double, double,
                             double, double, float)) {
    return callback(-1, -2, -3, 1L << 40, true, 6, 7, 8, 0.5f, 10, 11, 12, 13, 14, 15, 16, 1.25f);
}

signed char narrow(int value) { return (signed char)value; }
