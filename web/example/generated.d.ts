// The modules that the site build (server/internal/site/build) generates for the element. Each gives a script's URL.

declare module "kubepen-terminal-steps" {
  export const url: string;
}

declare module "kubepen-terminal-view" {
  export const url: string;
}
