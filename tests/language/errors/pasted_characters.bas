PRINT “hello”
X = 1
Y = 2 − 1
'error: 1:7: this is a typographic quote; type a straight one (")
'error: 2:2: this is a no-break space (U+00A0); type an ordinary space
'error: 3:7: this is a typographic dash; type a hyphen (-) for minus
