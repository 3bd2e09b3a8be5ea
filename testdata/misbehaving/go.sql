CREATE OR REPLACE FUNCTION misbehave(how TEXT, target TEXT) RETURNS INTEGER LANGUAGE go AS $$
  import ("net/http"; "os"; "regexp"; "strings"; "time")

  func deeper(n int) int { return 1 + deeper(n+1) }

  var kept [][]byte

  func misbehave(how, target string) (one int32, err error) {
    switch how {
    case "loop":
      for {}
    case "sleep":
      time.Sleep(time.Hour)
    case "recursion":
      deeper(0)
    case "regex":
      regexp.MustCompile(`(a?){1000}a{1000}b`).MatchString(strings.Repeat("a", 1<<23))
    case "memory":
      for { kept = append(kept, make([]byte, 1<<22)) }
    case "exit":
      os.Exit(3)
    case "file":
      _, err = os.ReadFile(target)
    case "network":
      _, err = http.Get(target)
    }
    return 1, err
  }
$$
