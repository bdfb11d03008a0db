' A first program: variables, a loop and a decision.
PRINT "Hello from Tilework!"
TOTAL = 0
FOR N = 1 TO 5
  TOTAL = TOTAL + N * N
  PRINT N; " squared is "; N * N
NEXT N
IF TOTAL MOD 2 = 0 THEN
  PRINT "Their sum, "; TOTAL; ", is even."
ELSE
  PRINT "Their sum, "; TOTAL; ", is odd."
END IF
PRINT "Their mean is "; TOTAL / 5
