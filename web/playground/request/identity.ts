// Whom a request is sent as.

type HeaderMap = Record<string, string>;

export const accountPrefix = "system:serviceaccount:";
export const tokenPrefix = "Bearer ";
export const identityHeaders = ["Authorization", "Impersonate-User", "Impersonate-Group"];

export const identities = {
  admin: { text: "Administrator", headers: {} },
  user: { text: "A user", headers: { "Impersonate-User": "jane", "Impersonate-Group": "" } },
  account: { text: "A service account", headers: { "Impersonate-User": `${accountPrefix}default:default` } },
  anonymous: { text: "Anonymous", headers: { "Impersonate-User": "system:anonymous" } },
  token: { text: "A bearer token", headers: { Authorization: tokenPrefix } },
};

export type Identity = keyof typeof identities;

export function identityOf(headers: HeaderMap): Identity {
  const user = headers["Impersonate-User"];
  if (headers.Authorization !== undefined) return "token";
  if (user === undefined) return "admin";
  if (headers["Impersonate-Group"] !== undefined) return "user";
  if (user.startsWith(accountPrefix)) return "account";
  return user === "system:anonymous" ? "anonymous" : "user";
}

/** `headers`, with the identity that `source` has in place of their own. */
export const withIdentity = (headers: HeaderMap, source: HeaderMap): HeaderMap =>
  Object.fromEntries([
    ...Object.entries(headers).filter(([name]) => !identityHeaders.includes(name)),
    ...Object.entries(source).filter(([name]) => identityHeaders.includes(name)),
  ]);

/** A few words that tell one sender from another. */
export const senderOf = (headers: HeaderMap) =>
  ({ admin: "the administrator", token: "a bearer token" })[identityOf(headers) as string] ??
  `“${headers["Impersonate-User"]}”`;

/** Throws if the server would get another identity than the controls show. Without one, it takes the administrator. */
export function checkIdentity(headers: HeaderMap): void {
  const { Authorization: token, "Impersonate-User": user, "Impersonate-Group": group } = headers;
  if (user === "" || user === accountPrefix) throw new Error("Give the name to send this as.");
  if (token !== undefined && !token.replace(tokenPrefix, "").trim())
    throw new Error("Give the token to send this with.");
  for (const [what, text = ""] of Object.entries({ name: user, group, token })) {
    if (/^ | $|\p{Cc}|\p{Cs}/u.test(text)) {
      throw new Error(
        `A header cannot carry this ${what}: it starts or ends with a space, or holds a control character.`,
      );
    }
  }
  if (group?.includes(", ")) throw new Error("A browser cannot send a group that holds “, ”: it would arrive as two.");
}
