import { lazy } from "react";
import { Link, Route, Router, Switch } from "wouter";
import { InvitePage, PairPage, ResetPage, SetupPage, SignInPage } from "../account/pages";
import { SsoReturnPage } from "../account/SsoReturnPage";
import { basePath } from "../api/urls";
import { ApprovalPage } from "../approvals/ApprovalPage";
import { Page } from "../ui/Page";
import { Blank } from "../ui/States";
import { Shell } from "./Shell";

// An approval link is often opened on a slow phone, so it loads none of these.
const AdminPage = lazy(() => import("../admin/AdminPage"));
const AuditPage = lazy(() => import("../audit/AuditPage"));
const InstancePage = lazy(() => import("../instances/InstancePage"));
const NewInstancePage = lazy(() => import("../instances/NewInstancePage"));
const ProjectPage = lazy(() => import("../projects/ProjectPage"));
const ProjectsPage = lazy(() => import("../projects/ProjectsPage"));
const QueuePage = lazy(() => import("../queue/QueuePage"));
const RulesPage = lazy(() => import("../rules/RulesPage"));
const SettingsPage = lazy(() => import("../settings/SettingsPage"));
const TerminalsPage = lazy(() => import("../instances/TerminalsPage"));
const UsagePage = lazy(() => import("../usage/UsagePage"));

export function App() {
  return (
    <Router base={basePath}>
      <Switch>
        <Route path="/setup" component={SetupPage} />
        <Route path="/invite" component={InvitePage} />
        <Route path="/reset" component={ResetPage} />
        <Route path="/pair" component={PairPage} />
        <Route path="/sign-in" component={SignInPage} />
        <Route path="/sign-in/sso" component={SsoReturnPage} />
        <Route>
          <Shell>
            <SignedInRoutes />
          </Shell>
        </Route>
      </Switch>
    </Router>
  );
}

function SignedInRoutes() {
  return (
    <Switch>
      <Route path="/" component={QueuePage} />
      <Route path="/terminals" component={TerminalsPage} />
      <Route path="/instances/new" component={NewInstancePage} />
      <Route path="/instances/:id">{({ id }) => <InstancePage key={id} id={id} />}</Route>
      <Route path="/projects" component={ProjectsPage} />
      <Route path="/projects/:id">{({ id }) => <ProjectPage key={id} id={id} />}</Route>
      <Route path="/approvals/:id">{({ id }) => <ApprovalPage key={id} id={id} />}</Route>
      <Route path="/settings/:tab?">{({ tab }) => <SettingsPage tab={tab} />}</Route>
      <Route path="/admin/:tab?">{({ tab }) => <AdminPage tab={tab} />}</Route>
      <Route path="/usage" component={UsagePage} />
      <Route path="/rules" component={RulesPage} />
      <Route path="/audit" component={AuditPage} />
      <Route component={NotFound} />
    </Switch>
  );
}

function NotFound() {
  const home = (
    <Link href="/" className="button button-plain">
      Go to your queue
    </Link>
  );
  return (
    <Page title="Not found">
      <Blank title="There is no page at this address" action={home}>
        The link may be mistyped or cut short.
      </Blank>
    </Page>
  );
}
