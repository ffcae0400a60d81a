import { Refusal } from "../contract/errors.js";

/** Why a call was stopped. A run that had begun gets the message with the status `cancelled`; others are refused. */
export const stops = {
  cancelled: () => new Refusal("denied", "The call was cancelled. Do not retry it without asking your user."),
  aborted: () =>
    new Refusal(
      "conflict",
      "The session was aborted: its files can be read and rolled back, but nothing more runs. Stop and tell your user.",
    ),
  ended: () => new Refusal("not_found", "The session has ended. Make a new one to go on."),
  killed: () =>
    new Refusal("unavailable", "The operator has engaged the kill switch. Nothing runs until it is released."),
  draining: () =>
    new Refusal("unavailable", "The service is shutting down. Try again shortly, or on another host.", {
      retryAfterSeconds: 1,
    }),
};
