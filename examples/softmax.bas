' Y = softmax of each row of X. Each block takes one row, of any length.
INPUT M, N, X()
OUTPUT Y
DIM X(M, N), Y(M, N)
TILE X(1, 512), Y(1, 512)
GRID M

' Tile J of this row, with minus infinity in place of the zeros that pad its end.
DEF FNROW(J) = IIF(INDEX(X(BID, J), 1) < N, X(BID, J), -1 / 0)
LAST = TILES(X, 1) - 1

TOP = -1 / 0
FOR J = 0 TO LAST
  TOP = MAX(TOP, MAXVAL(FNROW(J)))
NEXT J

TOTAL = 0.0
FOR J = 0 TO LAST
  E = EXP(FNROW(J) - TOP)
  Y(BID, J) = E
  TOTAL = TOTAL + SUM(E)
NEXT J

FOR J = 0 TO LAST
  Y(BID, J) = Y(BID, J) / TOTAL
NEXT J
