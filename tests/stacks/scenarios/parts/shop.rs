//! Rust frames between two C ones.
#![no_std]

pub mod till {
    pub struct Basket(pub extern "C" fn() -> i32);

    impl Basket {
        #[inline(always)]
        fn price(&self) -> i32 {
            (self.0)() ^ 1 /* @price */
        }

        #[inline(never)]
        pub fn total(&self) -> i32 {
            self.price() ^ 2 /* @total */
        }
    }
}

#[no_mangle]
pub extern "C" fn visit(callback: extern "C" fn() -> i32) -> i32 {
    till::Basket(callback).total() ^ 4 /* @visit */
}
