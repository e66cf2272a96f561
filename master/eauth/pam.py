# Reads a service, a user and a password, parted by NULs, and asks PAM about them.
# Exits with 77 if it refuses; otherwise prints a marker and the user's groups.
import ctypes as c
import grp
import os
import pwd
import sys

service, user, password = sys.stdin.buffer.read().split(b"\0")
libc, pam = c.CDLL(None), c.CDLL("libpam.so.0", c.RTLD_GLOBAL)
libc.calloc.restype = libc.strdup.restype = c.c_void_p
libc.calloc.argtypes = [c.c_size_t, c.c_size_t]
HIDDEN_PROMPT, SHOWN_PROMPT, DISALLOW_EMPTY_PASSWORD = 1, 2, 1


class Reply(c.Structure):
    _fields_ = [("text", c.c_void_p), ("code", c.c_int)]


# A message starts with its style, which is all that is read of it.
Talk = c.CFUNCTYPE(c.c_int, c.c_int, c.POINTER(c.POINTER(c.c_int)), c.POINTER(c.c_void_p), c.c_void_p)


class Conversation(c.Structure):
    _fields_ = [("talk", Talk), ("data", c.c_void_p)]


@Talk
def talk(count, messages, out, _):
    out[0] = libc.calloc(count, c.sizeof(Reply))
    replies = c.cast(out[0], c.POINTER(Reply))
    for i in range(count):
        answer = {HIDDEN_PROMPT: password, SHOWN_PROMPT: user}.get(messages[i][0])
        if answer is not None:
            replies[i].text = libc.strdup(answer)
    return 0


def groups():
    name = os.fsdecode(user)
    try:
        ids = os.getgrouplist(name, pwd.getpwnam(name).pw_gid)
    except KeyError:
        return
    for gid in ids:
        try:
            yield os.fsencode(grp.getgrgid(gid).gr_name)
        except KeyError:
            pass


handle, conversation = c.c_void_p(), Conversation(talk, None)
if pam.pam_start(service, user, c.byref(conversation), c.byref(handle)):
    sys.exit("PAM cannot start the service " + os.fsdecode(service))
status = pam.pam_authenticate(handle, DISALLOW_EMPTY_PASSWORD) or pam.pam_acct_mgmt(handle, 0)
pam.pam_end(handle, status)
if status:
    sys.exit(77)
libc.fflush(None)
sys.stdout.buffer.write(b"\0accepted\0" + b"\0".join(sorted(set(groups()))))
