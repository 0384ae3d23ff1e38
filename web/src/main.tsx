import { render } from "preact";
import { App } from "./shell/App";
import { connect } from "./state/connection";
import "./state/notifications";
import "./styles/index.css";

render(<App />, document.body);
void connect();
