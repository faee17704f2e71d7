/* Passes the signals that were sent to cairn on to the program: once each, although a signal for
 * the whole job reaches both, and as coming from their first senders. */
#pragma once

#include "inspect/tracee.h"

typedef struct signal_relay {
    int program;
    bool is_passing;
    struct relayed_signal {
        siginfo_t passed; /* the last one, as it reached cairn */
        /* The last one that the program got itself while another was on its way through cairn. */
        int twin_sender;
        double twin_time;
    } signals[NSIG];
} signal_relay;

/* False if the program has this signal waiting already. Otherwise, any that it took before has
 * stopped it by now: show those stops to note_delivery, then call pass_signal. */
bool begin_passing(signal_relay *relay, int signal);
void pass_signal(signal_relay *relay, const siginfo_t *info);

/* Call it when a thread is about to get a signal. May change `info`, and the thread's copy. */
void note_delivery(signal_relay *relay, int id, siginfo_t *info);
