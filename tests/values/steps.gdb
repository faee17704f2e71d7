break *outer
run
set $top = $sp
set $step = 0
while $sp <= $top
  eval "gcore core.%d", $step++
  stepi
end
