// The benchmark compiles every workload both ways.
#ifdef RELAXED
#pragma rs_fp_relaxed
#endif
