// Checks the delay model against closed forms. test_delay_model.py builds and runs it.
#include "delay_model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { DRAWS = 200000 };

static int failures;

#define EXPECT_NEAR(actual, expected, tolerance) expect_near(__func__, __LINE__, actual, expected, tolerance)

static void expect_near(const char *test, int line, double actual, double expected, double tolerance) {
    if (fabs(actual - expected) <= tolerance) return;
    fprintf(stderr, "%s, line %d: %.9g is not within %g of %.9g\n", test, line, actual, tolerance, expected);
    failures++;
}

// The time of a request that finds the queue idle, with jitter alone, in units of the mean.
static double lone_jitter(struct queue *queue, double pareto_alpha) {
    struct service service = {1, 0, INFINITY, 1e6, pareto_alpha};
    queue->free_at[0] = 0;
    return queue_book(queue, &service, 0, 0);
}

static void expect_share_above(double threshold, double pareto_alpha, double expected) {
    struct queue queue = {0};
    double count = 0;
    for (int draw = 0; draw < DRAWS; draw++) count += lone_jitter(&queue, pareto_alpha) > threshold;
    EXPECT_NEAR(count / DRAWS, expected, 4 * sqrt(expected * (1 - expected) / DRAWS));
}

static void a_lone_request_takes_latency_plus_transfer(void) {
    struct queue queue = {0};
    struct service service = {.servers = 1, .latency_us = 500, .megabytes_per_s = 50};
    EXPECT_NEAR(queue_book(&queue, &service, 7, 1000000), 7.0205, 1e-12);
    EXPECT_NEAR(queue_book(&queue, &service, 9, 0), 9.0005, 1e-12);
}

static void requests_beyond_the_servers_wait_their_turn(void) {
    struct queue queue = {0};
    struct service service = {.servers = 3, .latency_us = 1e6, .megabytes_per_s = INFINITY};
    for (int request = 0; request < 10; request++)
        EXPECT_NEAR(queue_book(&queue, &service, 0, 4096), 1 + request / 3, 1e-12);
}

static void a_request_goes_to_the_server_that_is_free_first(void) {
    struct queue queue = {.free_at = {5, 2, 9}};
    struct service service = {.servers = 3, .latency_us = 1e6, .megabytes_per_s = INFINITY};
    EXPECT_NEAR(queue_book(&queue, &service, 1, 0), 3, 1e-12);
}

static void jitter_is_exponential_by_default(void) {
    for (double means = 0.25; means <= 8; means *= 2) expect_share_above(means, 0, exp(-means));
}

static void pareto_jitter_follows_its_power_law_up_to_the_cap(void) {
    for (double means = 0.25; means <= 64; means *= 4)
        expect_share_above(means, 1.5, pow(1 + means / 0.5, -1.5));
    expect_share_above(200, 1.5, 0);
}

static void a_seed_repeats_and_its_neighbour_is_unrelated(void) {
    struct queue first = {.random_state = 1}, again = {.random_state = 1}, neighbour = {.random_state = 2};
    double difference = 0, covariance = 0;
    for (int draw = 0; draw < DRAWS; draw++) {
        double jitter = lone_jitter(&first, 0);
        difference += fabs(jitter - lone_jitter(&again, 0));
        covariance += (jitter - 1) * (lone_jitter(&neighbour, 0) - 1) / DRAWS;
    }
    EXPECT_NEAR(difference, 0, 0);
    EXPECT_NEAR(covariance, 0, 4 / sqrt(DRAWS));
}

int main(void) {
    a_lone_request_takes_latency_plus_transfer();
    requests_beyond_the_servers_wait_their_turn();
    a_request_goes_to_the_server_that_is_free_first();
    jitter_is_exponential_by_default();
    pareto_jitter_follows_its_power_law_up_to_the_cap();
    a_seed_repeats_and_its_neighbour_is_unrelated();
    printf("%d failures\n", failures);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
