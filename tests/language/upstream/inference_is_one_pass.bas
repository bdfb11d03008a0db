X = 1
Y = X
PRINT X; " "; Y
X = 0.5
READ R
DATA -2
B = 1 < 2
PRINT R; " "; B
B = 5
PRINT B
'out: 1.000000 1
'out: -2.000000 1
'out: 5
'warning: 2:5: this float is truncated, since Y is inferred to be an integer; name it Y! to make it a float
