// Prints one trace through a module, a method and an inlined call.
extern "C" {
    fn cairn_print_stack(fd: i32);
}

mod gauge {
    pub struct Meter(pub usize);

    impl Meter {
        #[inline(always)]
        fn probe(&self) -> usize {
            unsafe { crate::cairn_print_stack(1) }; /* @probe */
            self.0
        }

        #[inline(never)]
        pub fn read(&self) -> usize {
            self.probe() + 1 /* @read */
        }
    }
}

fn main() {
    let value = gauge::Meter(std::env::args().count()).read(); /* @main */
    std::process::exit((value == 0) as i32);
}
