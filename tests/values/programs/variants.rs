// Rust: enums, slices and tuples.
#![allow(dead_code, unused_variables)]

enum Shape {
    Dot,
    Line(i32),
    Box { width: u8, height: u64 },
}

// shows: variants::crash shape = {Box = {width = 3, height = 4}}
// shows: variants::crash some = {Some = {__0 = 0x*}}
// shows: variants::crash none = {None = {}}
// shows: variants::crash text = {data_ptr = 0x+([0-9a-f]), length = 5}
// shows: variants::crash tuple = {__0 = -1, __1 = true}
// shows: variants::crash wide = -170141183460469231731687303715884105728
// shows: variants::crash unit = ()
// type: variants::crash text = &str
fn crash(some: Option<&i32>, none: Option<&i32>, text: &str) {
    let shape = Shape::Box { width: 3, height: 4 };
    let tuple = (-1i16, true);
    let wide = i128::MIN;
    let unit = ();
    unsafe { std::ptr::write_volatile(8 as *mut i32, 1) }
}

fn main() {
    crash(Some(&1), None, "hello");
}
