//! Every right, with the credentials that hold it.

use agentwire_protocol::api::{InstanceRight, Scope};

/// A login holds every right, but for those of an admin.
pub trait Right: Send + Sync + 'static {
    /// An API token needs any one of these.
    const SCOPES: &'static [Scope];
    const INSTANCE_TOKEN: bool = false;
    /// The token of an instance with the role `agentwire` holds it over each of its own workers.
    const OVER_WORKERS: bool = false;
    const ADMIN_ONLY: bool = false;
    /// What it takes over a given instance. With `None`, it is enough to know of the instance.
    const OVER_INSTANCE: Option<InstanceRight> = Some(InstanceRight::Own);
}

macro_rules! right {
    ($(#[$doc:meta])* $name:ident: [$($scope:ident),*] $(, $flag:ident)? $(; $over:expr)?) => {
        $(#[$doc])*
        pub enum $name {}

        impl Right for $name {
            const SCOPES: &'static [Scope] = &[$(Scope::$scope),*];
            $(const $flag: bool = true;)?
            $(const OVER_INSTANCE: Option<InstanceRight> = $over;)?
        }
    };
}

right!(ReadProfile: [Read, Instances, Request, Approve, Admin]);
right!(
    /// Tokens, variables and rules.
    ManageAccount: []
);
right!(ReadRules: [Read]);
right!(ReadEvents: [Read]);
right!(ReadAudit: [Read, Admin]);
right!(ReadUsage: [Read, Admin]);
right!(
    /// Names, states and costs, and nothing that an agent said or showed.
    SeeInstances: [Read, Instances, Admin], OVER_WORKERS; None
);
right!(ViewInstances: [Read, Instances], OVER_WORKERS; Some(InstanceRight::View));
right!(ViewOwnInstances: [Read, Instances]);
right!(
    /// Keys and prompts. All else that changes an instance is `DriveInstances`, which is its owner's alone.
    SteerInstances: [Instances], OVER_WORKERS; Some(InstanceRight::Drive)
);
right!(UploadFiles: [Instances]; Some(InstanceRight::Drive));
right!(StopInstances: [Instances, Admin], OVER_WORKERS; Some(InstanceRight::Stop));
right!(LeaveInstance: []; None);
right!(DriveInstances: [Instances]);
right!(Ask: [Request], INSTANCE_TOKEN);
right!(ReportSelf: [Instances], INSTANCE_TOKEN);
right!(Speak: [Instances], INSTANCE_TOKEN);
right!(ListRequests: [Read, Approve]);
right!(ReadRequest: [Read, Request, Approve], INSTANCE_TOKEN);
right!(Decide: [Approve]);
right!(
    /// It reaches nothing that the user's shell could not.
    ForwardPorts: [Instances]
);
right!(Administer: [Admin], ADMIN_ONLY);
right!(
    /// What reaches into every account, and so takes an admin's login: reset links and the team's variables.
    ManageTeam: [], ADMIN_ONLY
);
