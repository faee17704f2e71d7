define variables
  printf "@ %#lx\n", $pc
  info locals
  info args
end
set width unlimited
frame apply all -c variables
