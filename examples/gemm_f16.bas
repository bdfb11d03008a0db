' C = A B with half-precision factors, which a GPU multiplies on its tensor cores.
' The sums are f32.
INPUT M, N, K, A(), B()
OUTPUT C
DIM A(M, K) AS F16, B(K, N) AS F16, C(M, N)
TILE A(128, 64), B(64, 128), C(128, 128)
GRID TILES(C, 1), TILES(C, 0)

COL = BID(0)
ROW = BID(1)
ACC = 0.0
FOR I = 0 TO TILES(A, 1) - 1
  ACC = MMA(A(ROW, I), B(I, COL), ACC)
NEXT I
C(ROW, COL) = ACC
