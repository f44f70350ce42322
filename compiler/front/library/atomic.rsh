// Atomic updates. Each returns the old value.

@for T:L:H in int:atomic_smin:atomic_smax uint:atomic_umin:atomic_umax; api 14..
$T rsAtomicMin(volatile $T *address, $T value) = $L;
$T rsAtomicMax(volatile $T *address, $T value) = $H;
$T rsAtomicCas(volatile $T *address, $T expected, $T value) = atomic_compare_swap;
@end

@for T in int@14 uint@20
int rsAtomicAdd(volatile $T *address, $T value) = atomic_add;
int rsAtomicAnd(volatile $T *address, $T value) = atomic_and;
int rsAtomicOr(volatile $T *address, $T value) = atomic_or;
int rsAtomicXor(volatile $T *address, $T value) = atomic_xor;

int rsAtomicSub(volatile $T *address, $T value) {
    return rsAtomicAdd(address, -value);
}

int rsAtomicInc(volatile $T *address) {
    return rsAtomicAdd(address, ($T)1);
}

int rsAtomicDec(volatile $T *address) {
    return rsAtomicAdd(address, ($T)-1);
}
@end
