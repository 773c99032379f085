// Fetches one of the site's files, and says in words why it could not.

export const retryAdvice = "Check the connection and try again.";

/** An error calls the file by `what`. The browser's own says no more than that the fetch failed. */
export async function fetchFile(url: string, what: string, init?: RequestInit): Promise<Response> {
  const failure = `${what} could not be downloaded from ${url}`;
  const response = await fetch(url, init).catch((cause) => {
    throw new Error(`${failure}. ${retryAdvice}`, { cause });
  });
  if (response.ok) return response;
  throw new Error(`${failure}: its host answered ${response.status}.`);
}
