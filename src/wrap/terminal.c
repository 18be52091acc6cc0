/* Opens the command's pseudo-terminal, and syncs its size, modes and keys with the real one. */
#include "wrap/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/fs.h"

struct terminal {
	int real, master;
	char name[64];
	struct termios modes; /* the stand-in's, as last seen */
	struct winsize size;
};

struct terminal *terminal_open(int real, int ends[static 2])
{
	struct terminal *t = pool_alloc(sizeof(*t));

	t->real = real;
	t->master = ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (t->master < 0 || tcgetattr(real, &t->modes) < 0 || unlockpt(t->master) < 0 ||
	    ptsname_r(t->master, t->name, sizeof(t->name)) != 0 ||
	    (ends[1] = open(t->name, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0)
		return NULL;
	t->modes.c_oflag &= ~(tcflag_t)OPOST; /* the real terminal does that */
	tcsetattr(ends[1], TCSANOW, &t->modes);
	tcgetattr(ends[1], &t->modes);
	if (ioctl(real, TIOCGWINSZ, &t->size) == 0)
		ioctl(t->master, TIOCSWINSZ, &t->size);
	return t;
}

static void follow_size(struct terminal *t)
{
	struct winsize size;

	if (ioctl(t->real, TIOCGWINSZ, &size) < 0 || memcmp(&size, &t->size, sizeof(size)) == 0)
		return;
	t->size = size;
	ioctl(t->master, TIOCSWINSZ, &size);
	kill(0, SIGWINCH); /* the real SIGWINCH came before the size was copied */
}

/* curses sets the modes through standard output, and reads its keys from standard input. */
static void follow_modes(struct terminal *t)
{
	struct termios now, real;

	if (tcgetattr(t->master, &now) < 0 ||
	    (now.c_iflag == t->modes.c_iflag && now.c_oflag == t->modes.c_oflag &&
	     now.c_lflag == t->modes.c_lflag &&
	     memcmp(now.c_cc, t->modes.c_cc, sizeof(now.c_cc)) == 0) ||
	    tcgetattr(t->real, &real) < 0)
		return;
	t->modes = now;
	now.c_oflag |= real.c_oflag & OPOST;
	tcsetattr(t->real, TCSANOW, &now);
}

static bool has_input(int fd)
{
	int count = 0;

	return ioctl(fd, FIONREAD, &count) == 0 && count > 0;
}

/* A blocked reader holds the terminal's read lock, so that even a read of no bytes must wait. */
static bool has_blocked_reader(const struct terminal *t)
{
	CLEANUP(fs_close) int slave = open(t->name, O_RDONLY | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
	char none;

	return slave >= 0 && read(slave, &none, 0) < 0 && errno == EAGAIN;
}

/* `more` reads its keys from standard error, so a key goes there while a program waits for one. */
static void follow_keys(const struct terminal *t)
{
	char key;

	if (!(t->modes.c_lflag & ICANON) && has_input(t->real) && has_blocked_reader(t) &&
	    read(t->real, &key, 1) == 1)
		write_all(t->master, &key, 1);
}

void terminal_follow(struct terminal *terminal)
{
	pid_t foreground = tcgetpgrp(terminal->real);

	follow_size(terminal);
	if (foreground > 0 && foreground != getpgrp())
		return;
	follow_modes(terminal);
	follow_keys(terminal);
}
