# Prints the state of lcm.c's program before each of its own instructions.
define variable
  frame apply all -q -s printf "{\"name\": \"$arg0\", \"address\": %lu, \"value\": %d}\n", &$arg0, $arg0
end

break *main
run <input >/dev/null
set $top = (unsigned long)$sp + sizeof(long)
while $pc >= (char *)gcd && $pc < (char *)_fini
  read_frame_pointer
  printf "{\"pc\": %lu, \"sp\": %lu, \"fp\": %lu, \"code\": %d}\n", $pc, $sp, (unsigned long)$frame_pointer, *(unsigned char *)$pc
  info line *$pc
  frame apply all -q info frame
  variable a
  variable b
  variable rest
  variable n
  variable m
  variable divisor
  variable result
  eval "x/%uuw %lu", ($top - (unsigned long)$sp + 32) / 4, (unsigned long)$sp - 32
  set $target = (char *)$pc + 5 + *(int *)((char *)$pc + 1)
  if *(unsigned char *)$pc == 0xe8 && $target < (char *)gcd
    nexti
  else
    stepi
  end
end
