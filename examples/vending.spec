# A drink costs 15 cents. After "restart", ^ means "since the last sale".
alphabet: nickel dime refund

ten = dime | nickel nickel

^ (ten nickel | nickel dime) -> drink, restart
^ ten dime                   -> drink+change, restart
refund                       -> coins, restart
default: wait

example: nickel/wait dime/drink dime/wait dime/drink+change
