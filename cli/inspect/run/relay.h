/* Passes the signals that were sent to cairn on to the program: once each, although a signal for
 * the whole job reaches both, and as coming from their first senders. */
#pragma once

#include "inspect/ptrace/tracee.h"

typedef struct signal_sighting {
    int sender;
    unsigned count;
    double time; /* of the last */
} signal_sighting;

typedef struct signal_relay {
    int program;
    /* An idle process in the program's group. Nothing else tells that a signal went to the whole
     * group, as a tracer does not see those that sigwait or signalfd takes. */
    int witness;
    bool has_passed_stop;
    struct relayed_signal {
        siginfo_t passed; /* the last one, as it reached cairn */
        signal_sighting at_program, at_witness, at_tracer;
    } signals[NSIG];
} signal_relay;

/* Call it while still in the program's process group. */
void relay_init(signal_relay *relay);
void relay_deinit(signal_relay *relay);

/* Takes the stop if it is the witness's; false if it is another's. */
bool take_witness_stop(signal_relay *relay, const tracee_stop *stop);

/* Call it when a thread is about to get a signal. May change `info`, and the thread's copy. */
void note_delivery(signal_relay *relay, int id, siginfo_t *info);

/* For a signal that came straight to the tracer, not through the stand-in. */
void note_own_signal(signal_relay *relay, const siginfo_t *info);

/* Whether the program has this signal waiting. Any that it took before has stopped it by now: show
 * those stops to note_delivery, then give the answer to pass_signal. */
bool has_signal_waiting(int pid, int signal);
void pass_signal(signal_relay *relay, const siginfo_t *info, bool was_waiting);
