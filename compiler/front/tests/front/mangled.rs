//! However a script is damaged, it compiles or gets an error, and the diagnostics render. Likewise its package.

use rsc_front::Format;
use rsc_ir::package;
use rsc_ir::passes::Prepared;

use super::compile;

/// Words are separated by spaces, so that they can be shuffled.
const SCRIPT: &str = "#pragma version ( 1 ) \n #define MIX( a , b ) ( a ## b + sizeof # a ) \n \
    #if defined ( MIX ) && 2 > 1 \n typedef struct P { float3 at ; int bits : 3 ; } P ; \n #endif \n \
    enum { A = 1 , B } ; static const int table [ 2 ] = { [ 1 ] = 'a' } ; \
    static float * pick ( float * p , int n ) { return n ? p : & p [ 1 ] ; } \n \
    #pragma rs reduce ( sum ) accumulator ( add ) \n static void add ( int * t , int v ) { * t += v ; } \
    float RS_KERNEL go ( P in , uint32_t x ) { float two [ 2 ] = { 0 , 1.5f } ; \
    for ( int i = 0 ; i < MIX ( 1 , 2 ) ; i ++ ) { if ( i & x ) continue ; else two [ 0 ] ++ ; } \
    switch ( x ) { case A ... B : goto end ; default : break ; } \
    do x -- ; while ( x ) ; end : return * pick ( two , ( int ) in . at . y ) + ( { table [ 1 ] ; } ) ; }";

#[test]
fn damage_never_panics() {
    assert!(compile(SCRIPT).0.is_some(), "{:?}", compile(SCRIPT).1);
    let mut random = fastrand::Rng::with_seed(1);
    let mut below = |bound: usize| random.usize(..bound);
    for _ in 0..300 {
        let mut words: Vec<_> = SCRIPT.split(' ').collect();
        for _ in 0..=below(4) {
            let (at, other) = (below(words.len()), below(words.len()));
            match below(3) {
                0 => _ = words.remove(at),
                1 => words.insert(at, words[other]),
                _ => words.swap(at, other),
            }
        }
        let source = words.join(" ");
        let (module, report) = compile(&source);
        assert_eq!(module.is_none(), report.has_errors(), "{source}");
        assert!(report.messages().all(|it| it.render(Format::Plain).contains(&it.text())), "{source}");
    }
}

#[test]
fn damage_under_a_sound_checksum_never_panics() {
    let contents = package::write(&compile(SCRIPT).0.unwrap(), true).split_off(package::HEADER_BYTES);
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..1000 {
        let mut mangled = contents.clone();
        // Most bytes are small numbers, and a near one is the likeliest to pass.
        let byte = &mut mangled[random.usize(..contents.len())];
        *byte = if random.bool() { byte.wrapping_add_signed(random.i8(-3..=3)) } else { random.u8(..) };
        if let Ok(package::Package { module, .. }) = package::read(&package::seal(package::FORMAT, &mangled)) {
            let prepared = Prepared::new(&module, false);
            rsc_ir::verify_function(prepared.function(module.kernels[0].function)).unwrap();
            accepted += 1;
        }
    }
    assert!((100..900).contains(&accepted), "{accepted} were accepted");
}
