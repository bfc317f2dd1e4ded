# A UART frame (8N1), sampled once a bit. The line idles high.
alphabet: 0 1

start = ^ 1* 0
data  = .{8}

start data 1 -> byte, restart
start data 0 -> framing_error, restart
^ 1+         -> idle
default: busy
