//! Gives a tree the packages that its own files name, and decides whose fault it is if that fails.
//!
//! The candidate's packages are more of its code, so they need no trust. What has to be the base's
//! is where the host fetches them from.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use holdout_core::changes::{FileRole, PackageChanges};
use holdout_core::evidence::{Event, Log};
use holdout_core::plan::Dependencies;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::ForeignText;
use holdout_sandbox::engine::DependencyMount;
use holdout_sandbox::packages::{Installed, Installer};
use holdout_sandbox::snapshot::Tree;
use serde_json::json;
use tokio::sync::{MappedMutexGuard, MutexGuard};

use super::package_checks::{
    OwnModules, check_missing, check_moves, check_sources, copy_of_project, unreadable_installation,
};
use crate::host::check_outside;
use crate::packages::{Choice, Downloads, PackageList};
use crate::run::installs::Installs;
use crate::run::session::Session;

impl Session<'_> {
    /// Chooses the candidate's packages, and emits how they differ from the base's. Gives the digest
    /// of both choices. None of their code runs yet.
    pub(super) async fn announce_packages(&self) -> Result<Option<Digest>, RunError> {
        let Some(plan) = &self.plan().dependencies else {
            return Ok(None);
        };
        let mut installs = self.installs(plan).await?;
        let list = Arc::clone(&installs.candidate);
        // The base goes first, so that the candidate cannot use up its share of the downloads.
        let old = self.choice_of_base(plan, &mut installs).await?;
        let new = self.choose(plan, &mut installs, &list).await?;
        if self.base_tree.is_some() && old.is_none() {
            let note = "The base's own dependencies cannot be fetched, so no difference is listed.";
            self.emit(Event::Note(note.to_owned()));
        }
        let old = old.as_ref().unwrap_or(&new);
        let changes = PackageChanges::new(&old.versions, &new.versions, &new.resolved);
        self.emit(Event::Packages(changes));
        self.journal
            .emit_notes(installs.downloads.cache_note().as_slice());
        Ok(Some(Digest::of_parts([old.digest().0, new.digest().0])))
    }

    /// Gives the list for a copy of `tree`. A candidate's copy may have some of the base's files, so
    /// its list is the checkout's.
    pub(super) async fn package_list(
        &self,
        tree: &Tree,
        is_candidate: bool,
    ) -> Result<Option<Arc<PackageList>>, RunError> {
        let Some(plan) = &self.plan().dependencies else {
            return Ok(None);
        };
        let installs = self.installs(plan).await?;
        if is_candidate {
            return Ok(Some(Arc::clone(&installs.candidate)));
        }
        let list = match PackageList::read(plan, tree) {
            // A reference may be a folder with nothing in it but code.
            Ok(list) if list.is_absent(plan) => installs.base.clone(),
            list => list.map(Arc::new),
        };
        let [own, of_base] = [&list, &installs.base].map(|it| it.as_ref().map(|it| it.digest));
        if installs.replaces_base && own == of_base {
            return Ok(Some(Arc::clone(&installs.trusted)));
        }
        let list = list.map_err(of_trusted_code)?;
        // The tree of a pull request's own tests has files of both, and may make a list of its own.
        let (files, of_candidate) = (tree.listing(), self.tree.listing());
        let mut changed = self.changes.files().map(|(file, _)| &file.path);
        if changed.any(|path| list.paths.contains(path) && files.agrees_on(&of_candidate, path)) {
            check_sources(&list, &installs.sources)?;
        }
        Ok(Some(list))
    }

    /// Gives the folders that the candidate's list and the trusted one put on Python's path.
    pub(super) async fn import_folders(&self) -> Result<[Vec<String>; 2], RunError> {
        let Some(plan) = &self.plan().dependencies else {
            return Ok(Default::default());
        };
        let installs = self.installs(plan).await?;
        Ok([&installs.candidate, &installs.trusted].map(|list| list.import_folders()))
    }

    /// Tells whether the candidate's packages are the base's, so that installing them runs nothing
    /// that a pull request has chosen.
    pub(in crate::run) fn has_packages_of_base(&self) -> bool {
        let mut files = self.changes.files();
        !files.any(|(file, _)| file.has(FileRole::Dependencies))
    }

    /// Installs a list, which may run its packages' scripts. The inner error is the log of a failure.
    pub(super) async fn install(
        &self,
        list: &PackageList,
        is_candidate: bool,
    ) -> Result<Result<DependencyMount, Log>, RunError> {
        let plan = self.plan().dependencies.as_ref();
        let plan = plan.ok_or_else(|| RunError::bug("a list of packages has no plan"))?;
        let mut installs = self.installs(plan).await?;
        let choice = self.choose(plan, &mut installs, list).await?;
        // Where the files name no source for a package, only resolving shows that it has moved.
        if is_candidate {
            let trusted = Arc::clone(&installs.trusted);
            match self.choose(plan, &mut installs, &trusted).await {
                Ok(trusted) => check_moves(&choice.origins, &trusted.origins)?,
                Err(error) if error.reason == Reason::DependenciesUnusable => {
                    check_moves(&choice.origins, &trusted.origins())?;
                }
                Err(error) => return Err(error),
            }
        }
        let installed = match self.install_choice(plan, &mut installs, &choice).await? {
            Ok(installed) => installed,
            Err(log) => return Ok(Err(log)),
        };
        if is_candidate {
            self.refuse_copy_of_project(plan, &mut installs, &choice, &installed)
                .await?;
        }
        Ok(Ok(installed.mount()))
    }

    /// Gives the run's installs, for one caller at a time. The first call checks the candidate's
    /// list, so nothing is fetched before that.
    async fn installs(
        &self,
        plan: &Dependencies,
    ) -> Result<MappedMutexGuard<'_, Installs>, RunError> {
        let mut guard = self.installs.lock().await;
        let installs = match guard.take() {
            Some(installs) => installs,
            None => self.open_installs(plan)?,
        };
        Ok(MutexGuard::map(guard, |slot| slot.insert(installs)))
    }

    fn open_installs(&self, plan: &Dependencies) -> Result<Installs, RunError> {
        self.emit(Event::Stage("fetching the dependencies"));
        let base = self
            .base_tree
            .as_ref()
            .filter(|_| !self.run.options.is_trusted);
        let mut trusted_tree = base.unwrap_or(&self.tree).clone();
        let of_base = PackageList::read(plan, &trusted_tree).map(Arc::new);
        let files = self.changes.files();
        let approved: BTreeSet<_> = files
            .filter(|(file, scope)| file.has(FileRole::Dependencies) && scope.is_some())
            .map(|(file, _)| file.path.as_bytes())
            .collect();
        trusted_tree.take_from(&self.tree, |path| approved.contains(path));

        let trusted = PackageList::read(plan, &trusted_tree);
        let candidate = match (PackageList::read(plan, &self.tree), &trusted) {
            (Err(error), Err(same)) if error == *same => return Err(of_trusted_code(error)),
            (candidate, _) => candidate?,
        };
        let trusted = trusted.map_err(of_trusted_code)?;
        if let Some(note) = check_missing(&candidate, &trusted)? {
            self.emit(Event::Note(note));
        }
        let mut sources: BTreeSet<_> = trusted.sources().into_keys().collect();
        sources.extend(of_base.iter().flat_map(|list| list.sources().into_keys()));
        sources.extend(
            plan.index
                .iter()
                .map(|it| it.trim_end_matches('/').to_owned()),
        );
        check_sources(&candidate, &sources)?;
        check_moves(&candidate.origins(), &trusted.origins())?;
        if let Some(cache) = &self.run.options.packages.cache {
            check_outside(cache, "cache of packages", self.run.checkout.root())?;
        }
        Ok(Installs {
            downloads: Downloads::new(plan, &self.run.options.packages)?,
            candidate: candidate.into(),
            trusted: trusted.into(),
            base: of_base,
            sources,
            replaces_base: false,
            choices: HashMap::new(),
            installed: HashMap::new(),
        })
    }

    /// Gives `None` if the base's own list is broken. That matters only once the base is run, and
    /// not even then if a change that mends the list is approved.
    async fn choice_of_base(
        &self,
        plan: &Dependencies,
        installs: &mut Installs,
    ) -> Result<Option<Arc<Choice>>, RunError> {
        let Some(base) = &self.base_tree else {
            return Ok(None);
        };
        if let Ok(list) = PackageList::read(plan, base) {
            match self.choose(plan, installs, &list).await {
                Err(error) if error.reason == Reason::DependenciesUnusable => {}
                other => return other.map(Some),
            }
        }
        // No approval reaches the container of hidden tests.
        installs.replaces_base = !self.plan().has_hidden_tests();
        Ok(None)
    }

    async fn choose(
        &self,
        plan: &Dependencies,
        installs: &mut Installs,
        list: &PackageList,
    ) -> Result<Arc<Choice>, RunError> {
        if let Some(choice) = installs.choices.get(&list.digest) {
            return Ok(Arc::clone(choice));
        }
        let installer = self.installer(plan);
        let on_log = |log| self.emit(Event::Log(log));
        let choosing = list.choose(&installer, &installs.downloads, &on_log);
        let chosen = tokio::time::timeout(plan.timeout, choosing).await;
        let chosen = chosen.unwrap_or_else(|_elapsed| Err(too_slow(plan)));
        let is_candidates_fault =
            list.digest == installs.candidate.digest && list.digest != installs.trusted.digest;
        let choice = Arc::new(chosen.map_err(|error| {
            if is_candidates_fault {
                error
            } else {
                of_trusted_code(error)
            }
        })?);
        installs.choices.insert(list.digest, Arc::clone(&choice));
        Ok(choice)
    }

    async fn install_choice(
        &self,
        plan: &Dependencies,
        installs: &mut Installs,
        choice: &Choice,
    ) -> Result<Result<Arc<Installed>, Log>, RunError> {
        if let Some(installed) = installs.installed.get(&choice.digest()) {
            return Ok(installed.clone());
        }
        self.emit(Event::Stage("installing the dependencies"));
        let installer = self.installer(plan);
        let mut text = ForeignText::default();
        let installing = installer.install(choice.downloads.clone(), &choice.job, &mut text);
        let installed = match Box::pin(installing).await? {
            Ok(installed) if text == ForeignText::default() => Ok(Arc::new(installed)),
            Ok(installed) => {
                let title = "Installing the dependencies printed this.".to_owned();
                self.emit(Event::Log(Log { title, text }));
                Ok(Arc::new(installed))
            }
            Err(how) => {
                let title = format!("The program that installs the dependencies {how}.");
                Err(Log { title, text })
            }
        };
        installs
            .installed
            .insert(choice.digest(), installed.clone());
        Ok(installed)
    }

    /// A published copy of the project could pass the tests in the place of the candidate's code.
    /// The base may have one, as when the test runner needs the project.
    async fn refuse_copy_of_project(
        &self,
        plan: &Dependencies,
        installs: &mut Installs,
        choice: &Choice,
        installed: &Installed,
    ) -> Result<(), RunError> {
        let (list, trusted_list) = (
            Arc::clone(&installs.candidate),
            Arc::clone(&installs.trusted),
        );
        if list.digest == trusted_list.digest {
            return Ok(());
        }
        for name in list.own_names().into_iter().chain(trusted_list.own_names()) {
            if choice.versions.contains_key(name) {
                let trusted = self.choose(plan, installs, &trusted_list).await?;
                if !trusted.versions.contains_key(name) {
                    return Err(copy_of_project(name));
                }
            }
        }
        let base = self.base_tree.as_ref().unwrap_or(&self.tree).listing();
        let folders = trusted_list.import_folders();
        let head = self.tree.listing();
        let own = OwnModules::new(self.plan(), &base, &folders, &head);
        let job = |list: &PackageList, choice: &Choice| {
            json!({
                "installation": choice.job,
                "folders": choice.folders,
                "links": list.own_links(&trusted_list, &head),
                "modules": own.modules,
                "namespaces": own.namespaces,
            })
        };
        let installer = self.installer(plan);
        let found = Box::pin(installer.survey(installed, &job(&list, choice))).await?;
        let mut found = found.ok_or_else(unreadable_installation)?;
        if !found.is_empty() {
            let trusted = self.choose(plan, installs, &trusted_list).await?;
            if let Ok(of_base) = self.install_choice(plan, installs, &trusted).await? {
                let job = job(&trusted_list, &trusted);
                let known = Box::pin(installer.survey(&of_base, &job)).await?;
                let known = known.unwrap_or_default();
                found.retain(|key, _| !known.contains_key(key));
            }
        }
        let first = found.into_values().next();
        first.map_or(Ok(()), |name| Err(copy_of_project(&name)))
    }

    fn installer(&self, plan: &Dependencies) -> Installer {
        Installer {
            sandbox: self.sandbox.clone(),
            image: self.image.clone(),
            language: plan.language,
            setting: self.plan().setting.clone(),
            size_mib: plan.size_mib,
            timeout: plan.timeout,
        }
    }
}

fn too_slow(plan: &Dependencies) -> RunError {
    RunError::new(
        Reason::DependencyRefused,
        format!(
            "The dependencies were not resolved and fetched within {:?}.",
            plan.timeout
        ),
        "Narrow their ranges or lock them, or raise dependencies.timeout_secs in the plan.",
    )
}

/// Takes the blame for an error from the candidate.
fn of_trusted_code(error: RunError) -> RunError {
    if error.reason != Reason::DependencyRefused {
        return error;
    }
    RunError {
        reason: Reason::DependenciesUnusable,
        cause: format!(
            "The trusted code's dependencies cannot be used. {}",
            error.cause
        ),
        ..error
    }
}
