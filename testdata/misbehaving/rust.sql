CREATE OR REPLACE FUNCTION misbehave(how TEXT, target TEXT) RETURNS INTEGER LANGUAGE rust AS $$
  use std::hint::black_box;

  fn deeper(n: i32) -> i32 { black_box(deeper(black_box(n + 1))) + 1 }

  fn misbehave(how: &str, target: &str) -> i32 {
      match how {
          "loop" => loop {},
          "sleep" => std::thread::sleep(std::time::Duration::from_secs(3600)),
          "recursion" => return deeper(0),
          "memory" => loop { std::mem::forget(black_box(vec![1u8; 1 << 22])) },
          "exit" => std::process::exit(3),
          "file" => drop(std::fs::read(target).unwrap()),
          "network" => drop(millrace::http_get(target).unwrap()),
          _ => {}
      }
      1
  }
$$
