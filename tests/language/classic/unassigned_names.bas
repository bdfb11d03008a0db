total = 3
DIM A(2)
PRINT TOTAL; " "; N%; " "; A(1)
'out: 0.000000 0 0.000000
'warning: 3:7: TOTAL is never assigned, so it reads as 0 (case matters: did you mean total?)
'warning: 3:19: N% is never assigned, so it reads as 0
'warning: 3:28: A is never assigned, so it reads as 0
