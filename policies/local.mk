# Everything here but this file is installed as it lies.
EXTRA_DIST += policies
policy_files = cd $(srcdir) && find policies -type f ! -name local.mk

install-data-local:
	@cd $(srcdir) && find policies -type d | while read -r folder; do \
		install -d "$(DESTDIR)$(pkgdatadir)/$$folder" && \
		find "$$folder" -maxdepth 1 -type f ! -name local.mk \
			-exec install -m 644 -t "$(DESTDIR)$(pkgdatadir)/$$folder" {} + || exit 1; \
	done

uninstall-local:
	($(policy_files)) | while read -r file; do rm -f "$(DESTDIR)$(pkgdatadir)/$$file"; done
