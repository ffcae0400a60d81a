import { join } from "node:path";
import { packageRoot } from "../../package.js";
import { installCommand, packagesFor } from "../setup/packages.js";
import { gatherFacts, type HostFacts } from "./facts.js";

export interface Finding {
  cause: string;
  /** A command, or an option of the container. */
  fix: string;
}

/** The profiles that Docker, podman, containerd and CRI-O apply unless told otherwise. */
const engineProfile = /^(docker-default|containers-default|cri-containerd|crio-default)/;

/**
 * Why sandboxes do not start on this host, and what mends it: one line each, for a service that has found that they
 * do not. Empty when the cause is not a known one.
 */
export function sandboxHints(): string[] {
  return diagnose(gatherFacts()).map(({ cause, fix }) => `${cause} To mend it: ${fix}`);
}

/** Every known cause that fits the facts, so that one round of changes is enough. */
export function diagnose(facts: HostFacts): Finding[] {
  const { platform, missing, apt, root, usernsSwitch, container } = facts;
  if (platform === "darwin") return [];
  if (platform !== "linux") return [{ cause: "Sandboxes need Linux or macOS.", fix: "run fumehood in WSL 2 or a VM" }];
  return [
    missing.length > 0 && {
      cause: `Not installed: ${missing.join(", ")}.`,
      fix: installCommand(apt, packagesFor(apt, missing), root),
    },
    usernsSwitch !== null && {
      cause: `User namespaces are turned off${container ? " on the container's host" : ""}.`,
      fix: `echo ${usernsSwitch} | sudo tee /etc/sysctl.d/60-fumehood.conf && sudo sysctl --system`,
    },
    ...(container ? inContainer(facts) : onHost(facts)),
  ].filter((finding) => finding !== false);
}

function onHost(facts: HostFacts): (Finding | false)[] {
  const profile = join(packageRoot, "deploy", "apparmor", "fumehood-bwrap").replaceAll("'", "'\\''");
  return [
    // Root passes the trial, but its sandboxes start as another user, who does not.
    facts.apparmorRestrictsUserns &&
      (facts.namespaceError !== null || facts.root) && {
        cause: "AppArmor refuses user namespaces to bubblewrap, as it does by default since Ubuntu 24.04.",
        fix: `sudo install -m 0644 '${profile}' /etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/fumehood-bwrap`,
      },
    facts.coveredProc.length > 0 && {
      cause: `Parts of /proc are covered (${facts.coveredProc[0]}), so a sandbox cannot mount its own.`,
      fix: "in the systemd unit, turn off ProtectKernelTunables, ProtectKernelLogs and ProtectHostname",
    },
  ];
}

function inContainer(facts: HostFacts): (Finding | false)[] {
  const option = (flag: string, kubernetes: string) => (facts.container === "kubernetes" ? kubernetes : flag);
  const unmask = facts.container === "podman" ? "'unmask=/proc/*'" : "systempaths=unconfined";
  const error = facts.namespaceError ?? "";
  const unconfinedOnUbuntu = facts.apparmorRestrictsUserns && facts.apparmorProfile === null && error !== "";
  return [
    facts.root &&
      !facts.hasSysAdmin && {
        cause: "Root in a container has no way to start sandboxes as another user. Run as a user other than root.",
        fix: option("--user 10001:10001", "securityContext.runAsUser: 10001"),
      },
    // A filter answers EPERM or ENOSYS. AppArmor answers EACCES.
    facts.underSeccomp &&
      /No permissions to creat|(namespace|hostname|pivot_root|slave).*: (Operation|Function) not/.test(error) && {
        cause: "The container's seccomp profile refuses the calls that build a sandbox.",
        fix: option(
          "--security-opt seccomp=deploy/container/seccomp.json",
          "securityContext.seccompProfile, as in deploy/kubernetes/daemonset.yaml",
        ),
      },
    (engineProfile.test(facts.apparmorProfile ?? "") || unconfinedOnUbuntu) && {
      cause:
        "AppArmor refuses what builds a sandbox. Load deploy/apparmor/fumehood-container on the host, and name it.",
      fix: option(
        "--security-opt apparmor=fumehood-container",
        "securityContext.appArmorProfile, as in deploy/kubernetes/daemonset.yaml",
      ),
    },
    facts.coveredProc.length > 0 && {
      cause: "The container covers parts of /proc, so a sandbox cannot mount its own.",
      fix: option(`--security-opt ${unmask}`, "securityContext.procMount: Unmasked, with hostUsers: false"),
    },
  ];
}
