I = 2.5
PRINT I
FOR I = 1 TO 2: PRINT I: NEXT
FOR X = 0 TO 0.5 STEP 0.5: PRINT X: NEXT
FOR X = 1 TO 1: PRINT X: NEXT
'out: 2
'out: 1
'out: 2
'out: 0.000000
'out: 0.500000
'out: 1.000000
'warning: 1:5: this float is truncated, since I is inferred to be an integer; name it I! to make it a float
