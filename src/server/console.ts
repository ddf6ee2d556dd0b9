export const serveConsole = async (_request: Request): Promise<Response | undefined> => undefined;
