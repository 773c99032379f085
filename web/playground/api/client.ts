// The shapes that every Kubernetes answer shares, and requests that must succeed.

import { jsonValue, parseJson } from "../formats/text.ts";

export type Fetch = (path: string, init?: RequestInit) => Promise<Response>;

export interface Metadata {
  name: string;
  namespace?: string;
  uid: string;
  resourceVersion: string;
  generation?: number;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  finalizers?: string[];
  labels?: Record<string, string>;
  ownerReferences?: { apiVersion: string; kind: string; name: string; uid: string; controller?: boolean }[];
  managedFields?: { manager?: string; operation: string; subresource?: string; fieldsV1?: unknown }[];
}

export interface ApiObject {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  [field: string]: unknown;
}

export interface Status {
  kind: "Status";
  status?: string;
  code?: number;
  message?: string;
  details?: { causes?: { field?: string; message?: string; reason?: string }[] };
}

export const acceptTable = "application/json;as=Table;g=meta.k8s.io;v=v1";
export const acceptMetadata = (kind: string) => `application/json;as=${kind};g=meta.k8s.io;v=v1`;

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

export function failureIn(value: unknown): Status | undefined {
  const status = value as Status | null | undefined;
  return status?.kind === "Status" && status.status === "Failure" ? status : undefined;
}

/** The answer if it is a success. Any other throws the server's message. */
export async function succeeded(answer: Response | Promise<Response>): Promise<Response> {
  const response = await answer;
  if (response.ok) return response;
  throw new Error(failureIn(jsonValue(await response.text()))?.message ?? `The server answered ${response.status}.`);
}

export async function readJson<T>(answer: Response | Promise<Response>): Promise<T> {
  return parseJson<T>(await (await succeeded(answer)).text());
}

/** The object at a path, or undefined if the server gives none. */
export async function findObject(fetch: Fetch, path: string, init?: RequestInit): Promise<ApiObject | undefined> {
  const response = await fetch(path, init);
  const value = jsonValue(await response.text()) as ApiObject | undefined;
  return response.ok && value?.metadata?.name ? value : undefined;
}
