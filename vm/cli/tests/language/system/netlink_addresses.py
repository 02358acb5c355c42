import socket

with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as link:
    link.bind((0, 1))
    port, groups = link.getsockname()
    print(port > 0, groups)
    for wrong in ([0, 0], (0,)):
        try:
            link.bind(wrong)
        except TypeError as error:
            print(error)
