import { useState } from "preact/hooks";
import type { Link } from "../state/link.ts";

export const Brand = () => (
  <h1 class="brand">
    <img src="console/icon.svg" alt="" /> ramify
  </h1>
);

export function Login({ link, reason }: { link: Link; reason?: string }) {
  const [token, setToken] = useState("");
  return (
    <form
      class="login"
      onSubmit={(event) => {
        event.preventDefault();
        link.logIn(token.trim());
      }}
    >
      <Brand />
      <p>
        Open the link that <code>ramify console</code> prints, or paste the gateway's token.
      </p>
      <input
        type="password"
        aria-label="Token"
        placeholder="Token"
        required
        onInput={(event) => setToken(event.currentTarget.value)}
      />
      <button type="submit" class="primary">
        Log in
      </button>
      {reason && (
        <p class="failed tinted" role="alert">
          {reason}
        </p>
      )}
    </form>
  );
}
