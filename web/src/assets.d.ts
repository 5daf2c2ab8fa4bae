declare module '*.svg' {
  /** Relative to the bundle. */
  const address: string;
  export default address;
}
