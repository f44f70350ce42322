#pragma version(1)

/** Something that moves. */
typedef struct Particle {
    char tag;
    float3 position; // In metres.
    bool alive;
    short history[3];
    struct {
        double weight;
    } inner;
} Particle;
