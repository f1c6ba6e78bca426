// Who is signed in. The key lasts as long as the browser's tab, and no longer.

const STORED = "scorecast-key";

export const session = {
  secret: sessionStorage.getItem(STORED),
  // What the API says of the key: its name, role and models.
  key: null,

  get canTrain() {
    return ["train", "admin"].includes(this.key.role);
  },

  get canScore() {
    return this.canTrain || this.key.role === "score";
  },

  begin(secret, key) {
    Object.assign(this, { secret, key });
    sessionStorage.setItem(STORED, secret);
  },

  /** `reason` is shown on the sign-in page. */
  end(reason = null) {
    Object.assign(this, { secret: null, key: null });
    sessionStorage.removeItem(STORED);
    dispatchEvent(new CustomEvent("signedout", { detail: reason }));
  },
};
