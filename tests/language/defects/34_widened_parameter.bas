INPUT N
X=N+1
PRINT X; " "; N
N=0.5
PRINT N
'args: N=3
'out: 4 3.000000
'out: 0.500000
'warning: 2:4: this float is truncated, since X is inferred to be an integer; name it X! to make it a float
