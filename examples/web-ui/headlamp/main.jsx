// Headlamp's npm package has its pages, its sidebar and its API client, but not the entry point that mounts them.
// This file does that. It knows nothing of Kubepen, and sends no request to a cluster.

import "./node-globals.mjs";
import "@kinvolk/headlamp-plugin";
import { addCollection } from "@iconify/react";
import icons from "@iconify-json/mdi/icons.json";
import { ActivitiesRenderer } from "@kinvolk/headlamp-plugin/lib/components/activity/Activity";
import RouteSwitcher, { PreviousRouteProvider } from "@kinvolk/headlamp-plugin/lib/components/App/RouteSwitcher";
import { useCurrentAppTheme } from "@kinvolk/headlamp-plugin/lib/components/App/themeSlice";
import Sidebar from "@kinvolk/headlamp-plugin/lib/components/Sidebar";
import "@kinvolk/headlamp-plugin/lib/i18n/config";
import { queryClient } from "@kinvolk/headlamp-plugin/lib/lib/queryClient";
import { createMuiTheme } from "@kinvolk/headlamp-plugin/lib/lib/themes";
import { setConfig } from "@kinvolk/headlamp-plugin/lib/redux/configSlice";
import store from "@kinvolk/headlamp-plugin/lib/redux/stores/store";
import { loader } from "@monaco-editor/react";
import { CssBaseline, ThemeProvider } from "@mui/material";
import { QueryClientProvider } from "@tanstack/react-query";
import { SnackbarProvider } from "notistack";
import { createRoot } from "react-dom/client";
import { Provider } from "react-redux";
import { BrowserRouter } from "react-router-dom";

// The icons and the editor would otherwise come from other sites.
addCollection(icons);
loader.config({ paths: { vs: "/vs" } });

const { clusters } = await (await fetch("/config")).json();
store.dispatch(setConfig({ clusters: Object.fromEntries(clusters.map((cluster) => [cluster.name, cluster])) }));

function Frame() {
  return (
    <ThemeProvider theme={createMuiTheme(useCurrentAppTheme())}>
      <CssBaseline />
      <div style={{ display: "grid", grid: "minmax(0, 1fr) auto / auto 1fr", height: "100vh", position: "relative" }}>
        <Sidebar />
        <main id="main" style={{ gridArea: "1 / 2", overflow: "auto", padding: "0 1rem" }}>
          <RouteSwitcher requiresToken={() => false} />
        </main>
        <ActivitiesRenderer />
      </div>
    </ThemeProvider>
  );
}

createRoot(document.getElementById("root")).render(
  <Provider store={store}>
    <QueryClientProvider client={queryClient}>
      <SnackbarProvider>
        <BrowserRouter>
          <PreviousRouteProvider>
            <Frame />
          </PreviousRouteProvider>
        </BrowserRouter>
      </SnackbarProvider>
    </QueryClientProvider>
  </Provider>,
);
