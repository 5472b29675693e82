(* Spends its time in outer > middle > inner. Usage: chain CPU_SECONDS *)
let[@inline never] inner start =
  let state = ref start in
  for _ = 1 to 1_000_000 do
    state := (!state * 31) + (!state lsr 7)
  done;
  !state

let[@inline never] middle state = inner state + 1
let[@inline never] outer state = middle state + 1

let () =
  let seconds = float_of_string Sys.argv.(1) and state = ref 1 in
  while Sys.time () < seconds do
    state := outer !state
  done
