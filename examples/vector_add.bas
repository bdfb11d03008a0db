' C = A + B. Each block adds one tile, and the last tile may hang over the end.
INPUT N, A(), B()
OUTPUT C
DIM A(N), B(N), C(N)
TILE A(1024), B(1024), C(1024)

C(BID) = A(BID) + B(BID)
