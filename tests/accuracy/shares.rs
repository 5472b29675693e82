// Spends 60, 30 and 10% of its time in three functions, on a thread of its own. Usage: shares CPU_SECONDS
use std::{env, thread};

extern "C" {
    fn clock() -> i64;
}

macro_rules! share {
    ($name:ident, $caller:ident, $tenths:expr) => {
        #[inline(never)]
        fn $name(mut state: u64, unit: u64) -> u64 {
            for _ in 0..$tenths * unit {
                state = (state ^ state >> 7).wrapping_mul(0x9e3779b97f4a7c15);
            }
            state
        }

        #[inline(never)]
        fn $caller(state: u64, unit: u64) -> u64 {
            $name(state, unit) | 1
        }
    };
}

share!(sixty, call_sixty, 6);
share!(thirty, call_thirty, 3);
share!(ten, call_ten, 1);

fn main() {
    let seconds: f64 = env::args().nth(1).unwrap().parse().unwrap();
    let worker = thread::spawn(move || {
        let mut state = 1;
        while (unsafe { clock() } as f64) < seconds * 1e6 {
            let unit = 200_000 + state % 200_000;
            state = call_ten(call_thirty(call_sixty(state, unit), unit), unit);
        }
        state
    });
    println!("{}", worker.join().unwrap());
}
