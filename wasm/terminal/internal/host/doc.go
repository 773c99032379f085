// Package host is the line between the terminal's program and what runs it: a Worker, or kubepen check.
//
// A host calls _initialize in a first instance, and keeps a copy of its memory and of the globals that it exports. Each
// later instance starts from that copy, of which it needs only the part from the address that variables gives. A host then
// calls become_shell or become_process in the instance, once.
//
// An instance runs only inside step, which returns when all of its goroutines wait. Go then calls WASI's poll_oneoff,
// which must not block. The first time in a step it reports each file but PauseFile as ready. If there is none, or
// later on, it reports nothing for a timeout of zero, and otherwise notes the timeout and reports PauseFile.
//
// The shell's instance, and the first one while it is initialised, need little more of WASI: the clocks, random_get,
// fd_write for a crash's last words, an fd_fdstat_get that calls every file non-blocking, success from args_sizes_get,
// environ_sizes_get and sched_yield, and EBADF from the rest. A process's calls, but for poll_oneoff and sched_yield,
// go to the shell's exports that have the same name after "wasi_", and get ENOSYS if there is none. Before a process's
// step the host calls the shell's enter with its id. The shell reaches that process's memory with peek and poke.
// proc_exit, once it has been passed on, must not return.
//
// Messages go to the shell through inbox and deliver, and come from it through send, which must only queue them.
// After it has delivered any, the host steps the shell. It steps it again when the noted timeout has passed, or as soon as it
// has looked for news if step has returned 1.
package host
